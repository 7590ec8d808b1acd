"""The SQS and SNS APIs, through their real clients."""
