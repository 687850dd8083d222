"""Vaults."""

from keepyard.api.route import PAGE, Route
from keepyard.operations.admin.vaults import list_vaults

ROUTES = [Route("GET", "/vaults", list_vaults, defaults=PAGE)]
