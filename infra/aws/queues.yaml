Parameters:
  WatcherAccounts:
    Type: String
    Default: ${param:watcherAccounts}
    AllowedPattern: ^(\d{12}(,\d{12})*)?$
    ConstraintDescription: must be account ids, separated by commas
  WatcherOrganization:
    Type: String
    Default: ${param:watcherOrganization}
    AllowedPattern: ^(o-[a-z0-9]{10,32})?$
    ConstraintDescription: must be an organization's id, such as o-a1b2c3d4e5

Conditions:
  HasWatcherAccounts: !Not [!Equals [!Ref WatcherAccounts, ""]]
  HasWatcherOrganization: !Not [!Equals [!Ref WatcherOrganization, ""]]

Resources:
  Queue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: !Sub ${AWS::StackName}.fifo
      FifoQueue: true
      # Two events with the same content are two changes.
      ContentBasedDeduplication: false
      # Together, these two are high-throughput mode.
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      # Six times reconcile's timeout. Only a crash waits this long: the handler shortens it for a retry.
      VisibilityTimeout: 360
      # One day. By then a sweep has made up for any event.
      MessageRetentionPeriod: 86400
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        # The handler sets a message aside after 5 deliveries. This catches those that crash it.
        maxReceiveCount: 10

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead-letters.fifo
      FifoQueue: true
      ContentBasedDeduplication: false
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      # 14 days, the most that SQS allows.
      MessageRetentionPeriod: 1209600

  # Watchers of this account need no statement here: their own role's policy is enough.
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: !GetAtt Queue.Arn
            Condition:
              Bool: {aws:SecureTransport: "false"}
          - !If
            - HasWatcherAccounts
            - Sid: WatchersOfAccounts
              Effect: Allow
              Principal:
                AWS: !Split [",", !Ref WatcherAccounts]
              Action: sqs:SendMessage
              Resource: !GetAtt Queue.Arn
              Condition:
                ArnLike:
                  aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::*:role/podmark*
            - !Ref AWS::NoValue
          - !If
            - HasWatcherOrganization
            - Sid: WatchersOfOrganization
              Effect: Allow
              Principal: "*"
              Action: sqs:SendMessage
              Resource: !GetAtt Queue.Arn
              Condition:
                StringEquals:
                  aws:PrincipalOrgID: !Ref WatcherOrganization
                ArnLike:
                  aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::*:role/podmark*
            - !Ref AWS::NoValue

  DeadLetterQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetterQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: !GetAtt DeadLetterQueue.Arn
            Condition:
              Bool: {aws:SecureTransport: "false"}

Outputs:
  QueueUrl:
    Description: The chart's queue.url
    Value: !Ref Queue
  QueueArn:
    Description: For cluster-access.yaml
    Value: !GetAtt Queue.Arn
  DeadLetterQueueUrl:
    Description: Where messages are set aside
    Value: !Ref DeadLetterQueue
  DeadLetterQueueArn:
    Description: The source of a redrive
    Value: !GetAtt DeadLetterQueue.Arn
