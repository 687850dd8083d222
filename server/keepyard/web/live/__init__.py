"""Open pages follow what changes. A socket tells them only that something did, and they fetch it themselves."""
