"""The users, quotas and buckets of the S3 gateways."""
