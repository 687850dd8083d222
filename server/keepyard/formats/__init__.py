"""Pure readers and writers of the formats that a vault holds. Nothing here touches a disk or a network."""
