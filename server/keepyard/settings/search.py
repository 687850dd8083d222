"""Settings of Meilisearch, the semantic index and recall."""

from keepyard.settings.core import Section


class SearchSettings(Section):
    pass
