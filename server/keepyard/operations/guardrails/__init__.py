"""Approvals, webhooks, the loop guard and large results."""
