"""Settings of git over HTTP, mirrors, outside edits and repacking."""

from pydantic import ByteSize, Field

from keepyard.settings.core import Section, Size


class SyncingSettings(Section):
    max_push_size: Size = ByteSize(1 << 30)
    """The largest push, both as it is sent and as the files that it would write."""
    max_push_files: int = Field(250_000, ge=1)
    """How many changes to files and folders the commits of one push may hold together."""
    mirror_private_hosts: bool = False
    """Whether a vault's admins may mirror it to a private address, or without TLS. The server's shell always may."""
    watched_folders: int = Field(4096, ge=0)
    """How many folders of its open vaults each worker watches for outside edits. The sweep finds edits elsewhere."""
    sweep_share: float = Field(0.004, gt=0, le=1)
    """The share of one core that is spent looking through every vault for outside edits. Half as much again may go to
    vaults that changed while no server ran."""
