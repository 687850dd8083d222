"""Settings of hooks, schedules and the sandbox."""

from pydantic import ByteSize, Field

from keepyard.settings.core import Section, Size


class AgentsSettings(Section):
    bubblewrap: str = "bwrap"
    """The bubblewrap program, 0.8 or newer. Without it, no script from a vault runs."""
    max_script_seconds: float = Field(120, gt=0)
    """The longest that a hook or a declared tool may run, whatever `timeout` it asks for."""
    max_script_memory: Size = ByteSize(512 << 20)
    """The memory that a script and its children may use together."""
    max_script_processes: int = Field(64, ge=4)
    """How many processes and threads a script may have at once."""
    max_script_output: Size = ByteSize(1 << 20)
    """How much a script may print."""
    max_script_vault_size: Size = ByteSize(256 << 20)
    """The largest vault that is copied into the sandbox for its scripts to read."""
    max_running_scripts: int = Field(4, ge=1)
    """How many scripts each worker runs at once, while others wait, and how many late calls a Python hook may have."""
    job_lease_seconds: int = Field(600, ge=1, le=86_400)
    """How long a client has to complete or renew a scheduled job, unless it asks for another time."""
    max_job_attempts: int = Field(3, ge=1)
    """How many leases on one due job may run out before it is given up."""
