"""A self-hosted server where a team and its AI agents share markdown vaults."""

__version__ = "0.2.0"
