# A stack as it would be written for AWS. The endpoints and the keys come from the environment.

terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

provider "aws" {
  # These would ask STS, IAM and the metadata service.
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}

variable "changed" {
  default = false
}

resource "aws_sqs_queue" "dead" {
  name = "dead"
}

resource "aws_sqs_queue" "large" {
  name                       = "large"
  visibility_timeout_seconds = var.changed ? 0 : 600
  kms_master_key_id          = var.changed ? null : "alias/aws/sqs"
  redrive_policy             = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn, maxReceiveCount = 4 })
  tags                       = var.changed ? { tier = "gold" } : { team = "post" }
}

resource "aws_sqs_queue" "ordered" {
  name                        = "ordered.fifo"
  fifo_queue                  = true
  content_based_deduplication = true
  deduplication_scope         = "messageGroup"
  fifo_throughput_limit       = "perMessageGroupId"
  sqs_managed_sse_enabled     = true
}

resource "aws_sqs_queue_redrive_allow_policy" "dead" {
  queue_url            = aws_sqs_queue.dead.id
  redrive_allow_policy = jsonencode({ redrivePermission = "byQueue", sourceQueueArns = [aws_sqs_queue.large.arn] })
}

resource "aws_sqs_queue_policy" "large" {
  queue_url = aws_sqs_queue.large.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "sns.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.large.arn
      Condition = { ArnEquals = { "aws:SourceArn" = aws_sns_topic.orders.arn } }
    }]
  })
}

resource "aws_sns_topic" "orders" {
  name = "orders"
}

resource "aws_sns_topic_policy" "orders" {
  arn = aws_sns_topic.orders.arn
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = "*", Action = "SNS:Publish", Resource = aws_sns_topic.orders.arn }]
  })
}

resource "aws_sns_topic" "ordered" {
  name                             = "ordered.fifo"
  fifo_topic                       = true
  content_based_deduplication      = true
  fifo_throughput_scope            = "MessageGroup"
  display_name                     = var.changed ? null : "In order"
  signature_version                = 2
  tracing_config                   = "Active"
  sqs_success_feedback_sample_rate = 50
  sqs_failure_feedback_role_arn    = "arn:aws:iam::000000000000:role/logs"
  archive_policy                   = var.changed ? null : jsonencode({ MessageRetentionPeriod = "30" })
  tags                             = { team = "post" }
}

resource "aws_sns_topic_subscription" "large" {
  topic_arn            = aws_sns_topic.orders.arn
  protocol             = "sqs"
  endpoint             = aws_sqs_queue.large.arn
  raw_message_delivery = true
  filter_policy_scope  = var.changed ? "MessageAttributes" : "MessageBody"
  filter_policy        = var.changed ? jsonencode({ tier = ["gold"] }) : jsonencode({ order = { total = [{ numeric = [">=", 100] }] } })
  redrive_policy       = var.changed ? null : jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn })
}

resource "aws_sns_topic_subscription" "ordered" {
  topic_arn     = aws_sns_topic.ordered.arn
  protocol      = "sqs"
  endpoint      = aws_sqs_queue.ordered.arn
  filter_policy = var.changed ? null : jsonencode({ kind = [{ prefix = "order." }] })
}
