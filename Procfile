release: sheriff migrate
web: gunicorn app:app --threads 8
worker: sheriff worker
