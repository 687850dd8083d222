"""Mail: invitations, password resets, confirming an address, and word of waiting approvals."""
