from support.walk import NOTE

SAMPLES = {
    "list_folder": {"folder": "drafts"},
    "find_by_name": {"name": "plan"},
    "list_mentions": {"path": NOTE},
    "get_graph": {},
    "list_beliefs": {},
    "create_demo_vault": {},
}
