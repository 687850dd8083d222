"""Deletes uploads, exports and upload links that have expired."""

from keepyard.operations.documents.shelf import clear_expired
from keepyard.worker.job import Job

JOBS = [Job("attachments", lambda services, _: clear_expired(services), 300)]
