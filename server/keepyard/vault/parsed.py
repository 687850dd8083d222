"""A file's text and frontmatter, worked out once for all the rules that look at them."""

from functools import cached_property

from keepyard.formats.frontmatter import Frontmatter, read_frontmatter
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.text import Decoded, decode


class Parsed:
    def __init__(self, content: bytes, limits: YamlLimits) -> None:
        self.content = content
        self._limits = limits

    @cached_property
    def decoded(self) -> Decoded:
        return decode(self.content)

    @cached_property
    def frontmatter(self) -> Frontmatter:
        return read_frontmatter(self.decoded.text, self._limits)
