from support.walk import Request

SAMPLES = {"vault_usage": {}}

REQUESTS = [Request("GET", url, "nothing") for url in ("/readyz", "/metrics")]
