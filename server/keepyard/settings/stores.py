"""Settings of memory stores."""

from pydantic import ByteSize, Field

from keepyard.settings.core import Section, Size


class StoresSettings(Section):
    max_memory_size: Size = ByteSize(102_400)
    """The largest memory in a memory store. The default is the hosted providers' limit."""
    max_stores_per_user: int = Field(1000, ge=0)
    """How many memory stores one user may own, archived ones included."""
