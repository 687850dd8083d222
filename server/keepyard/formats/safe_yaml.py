"""Reads untrusted YAML within bounds, and writes single values that every YAML reader takes for text."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from keepyard.errors import Invalid, TooLarge, size_text
from keepyard.settings import Settings

_BASE_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TYPED_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN = re.compile(r"[^\W\d_][^:#]*(?::[^\s:#][^:#]*)*")
_KEYWORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SLIPS = {
    "^ *\t": "is indented with a tab. Use spaces",
    "(?:^ *-?|:)\u00a0": "has a no-break space. Use an ordinary one",
    "^```": "is a markdown fence. Remove it",
}


@dataclass(frozen=True, slots=True)
class YamlLimits:
    size: int = 256 << 10
    depth: int = 32
    expansion: int = 100_000

    @classmethod
    def of(cls, settings: Settings) -> "YamlLimits":
        return cls(int(settings.max_frontmatter_size), settings.max_yaml_depth, settings.max_yaml_expansion)


DEFAULT_LIMITS = YamlLimits()


class MalformedYaml(Invalid):
    """Text that is not YAML. `line` counts from 1."""

    def __init__(self, problem: str, line: int) -> None:
        super().__init__(f"The YAML is malformed at line {line}: {problem}.", "Correct that line.")
        self.problem = problem
        self.line = line


class _TextLoader(_BASE_LOADER):  # type: ignore[misc]
    """Builds only text, lists and maps, so it does without the general constructor, which is most of a load's time."""

    def construct_document(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {self._key(key): self.construct_document(value) for key, value in node.value}
        return node.value if isinstance(node, yaml.ScalarNode) else [*map(self.construct_document, node.value)]

    def _key(self, node: yaml.Node) -> Any:
        if not isinstance(key := self.construct_document(node), str):
            raise yaml.MarkedYAMLError(problem="found unhashable key", problem_mark=node.start_mark)
        return key


def load(text: str, limits: YamlLimits = DEFAULT_LIMITS, *, typed: bool = False) -> Any:
    """Parse one document. Every scalar stays the text that was written unless `typed` is set.

    Raises TooLarge past a limit, before anything is built, and MalformedYaml for any other fault.
    """
    if len(text.encode()) > limits.size:
        raise TooLarge(
            f"The YAML is larger than the limit of {size_text(limits.size)} (max_frontmatter_size).",
            "Move long values into the note's body.",
        )
    try:
        if "*" in text or sum(map(text.count, "[{-:?")) > limits.depth:
            _check_shape(text, limits)
        return YAMLHandler().load(text, Loader=_TYPED_LOADER if typed else _TextLoader)
    except yaml.MarkedYAMLError as error:
        # libyaml's scanner reads ahead of its events, and may meet its own limit before ours is measured.
        if "nesting depth" in (error.problem or ""):
            raise _too_deep(limits) from None
        raise MalformedYaml(
            error.problem or "unreadable", error.problem_mark.line + 1 if error.problem_mark else 1
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError, AttributeError, KeyError, IndexError):
        # PyYAML lets built-in errors through from values such as an impossible date.
        raise MalformedYaml("it holds a character or value that YAML does not allow", 1) from None


def repeats_a_key(text: str) -> bool:
    """For text that `load` has accepted, which keeps only the last value of such a key."""
    nodes = [yaml.compose(text, Loader=_TextLoader)]
    while nodes:
        node = nodes.pop()
        if isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            if len(set(keys)) < len(keys):
                return True
            nodes += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            nodes += node.value
    return False


def _check_shape(text: str, limits: YamlLimits) -> None:
    """Measure nesting and what aliases expand to from the event stream, which costs no more than the text."""
    anchors: dict[str, tuple[int, int]] = {}
    open_nodes: list[tuple[str | None, list[int]]] = []
    expanded = 0
    for event in yaml.parse(text, Loader=_TextLoader):
        anchor, weight, height = None, 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, [1, 1]))
            if event.anchor:
                # An alias to a node from inside it never ends.
                anchors[event.anchor] = (limits.expansion + 1, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, (weight, height) = open_nodes.pop()
        elif isinstance(event, yaml.ScalarEvent):
            anchor, weight = event.anchor, 1 + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            weight, height = anchors.get(event.anchor or "", (0, 0))
            expanded += weight
        if expanded > limits.expansion:
            raise TooLarge(
                f"The YAML's aliases expand past the limit of {limits.expansion} (max_yaml_expansion).",
                "Write the values out, or use fewer aliases.",
            )
        if len(open_nodes) + height > limits.depth:
            raise _too_deep(limits)
        if anchor:
            anchors[anchor] = (weight, height)
        if open_nodes:
            totals = open_nodes[-1][1]
            totals[:] = totals[0] + weight, max(totals[1], height + 1)


def likely_cause(text: str, line: int) -> str:
    """What a person cannot see, or would not suspect. A parser may notice it only a line or two later."""
    for number, written in reversed(list(enumerate(text.split("\n")[:line], 1))[-3:]):
        for pattern, remedy in _SLIPS.items():
            if re.search(pattern, written):
                return f" Line {number} {remedy}."
    return ""


def _too_deep(limits: YamlLimits) -> TooLarge:
    return TooLarge(f"The YAML nests deeper than the limit of {limits.depth} (max_yaml_depth).", "Flatten it.")


def scalar(value: str) -> str:
    """`value` on one line, in quotes unless it is plainly text."""
    if value.isprintable() and value == value.strip() and value.lower() not in _KEYWORDS and _PLAIN.fullmatch(value):
        return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
