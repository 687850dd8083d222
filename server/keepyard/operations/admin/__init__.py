"""Users, teams, vaults, grants, tokens, sign-in and the audit trail."""
