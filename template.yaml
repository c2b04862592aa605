AWSTemplateFormatVersion: "2010-09-09"
Transform:
  - AWS::LanguageExtensions # lets DeletionPolicy depend on the environment
  - AWS::Serverless-2016-10-31
Description: Pagewalk turns paged JSON APIs into datasets that stay current.

Parameters:
  Environment:
    Type: String
    AllowedValues: [dev, staging, prod]
    Default: dev
    Description: Names the API's stage. Deleting a prod stack keeps its table, datasets and logs.
  DefaultSchedule:
    Type: String
    Default: P1D
    AllowedPattern: ^(manual|P[0-9TWDHMS.]*[0-9][WDHMS]|[0-9*][0-9A-Za-z*/,#-]*( [0-9A-Za-z*/,#-]+){4})$
    Description: For sources that name none. An ISO 8601 duration, a five-field cron line (UTC) or "manual".
  AllowedRanges:
    Type: String
    Default: ""
    AllowedPattern: ^$|^[0-9a-fA-F.:]+/[0-9]{1,3}(, ?[0-9a-fA-F.:]+/[0-9]{1,3})*$
    Description: Private CIDR ranges that may be called, separated by commas. By default only public addresses are.
  AllowProxy:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: Whether a manifest may name a proxy. A proxy can reach addresses that Pagewalk cannot check.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Runs the functions that call out in these subnets, which need a NAT gateway.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Required with SubnetIds.
  OpenSearchArn:
    Type: String
    Default: ""
    AllowedPattern: ^$|^arn:[a-z-]+:(es|aoss):[a-z0-9-]+:[0-9]{12}:(domain|collection)/[a-z0-9*-]+$
    Description: An OpenSearch domain or collection that deliveries may sign requests to.
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarm topic.
  MaxDeliveryLag:
    Type: Number
    Default: 3600
    MinValue: 60
    Description: Seconds that a destination may be behind before the alarm sounds.
  HarvestTimeout:
    Type: Number
    Default: 900
    MinValue: 10
    MaxValue: 900
    Description: Seconds in one harvest invocation. A longer walk continues in the next.
  FunctionMemory:
    Type: Number
    Default: 3008
    MinValue: 512
    MaxValue: 10240
    Description: MB for each function that handles records. Some new accounts allow only 512. Less lowers the limits.
  HarvestMemory:
    Type: Number
    Default: 0
    MinValue: 0
    MaxValue: 10240
    Description: MB in which ordinary runs wait, from 512 to FunctionMemory. 0 is 1769, or FunctionMemory if that is not 3008.
  Architecture:
    Type: String
    AllowedValues: [arm64, x86_64]
    Default: arm64
    Description: The functions' processor. A second on arm64 costs a fifth less.
  # A new account may run only 10 functions at once, and can reserve none. The defaults leave two for api and tick.
  MaxHarvests:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
    Description: Runs at once in each of the two harvest functions. Twice this, MaxDeliveries and 4 more must fit the account's Lambda concurrency.
  MaxDeliveries:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
    Description: Deliveries and large exports that run at once.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long logs are kept.

Conditions:
  IsProd: !Equals [!Ref Environment, prod]
  IsArm: !Equals [!Ref Architecture, arm64]
  IsX86: !Equals [!Ref Architecture, x86_64]
  HasHarvestMemory: !Not [!Equals [!Ref HarvestMemory, 0]]
  HasStandardMemory: !Equals [!Ref FunctionMemory, 3008]
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  HasOpenSearch: !Not [!Equals [!Ref OpenSearchArn, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    Handler: app.handler
    Layers: [!If [IsArm, !Ref ArmLayer, !Ref X86Layer]]
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        PAGEWALK_STACK: !Ref AWS::StackName
        PAGEWALK_TABLE: !Ref Table
        PAGEWALK_DATA_BUCKET: !Ref DataBucket
        PAGEWALK_INBOX_BUCKET: !Ref InboxBucket
        PAGEWALK_HARVEST_QUEUE: !Ref HarvestQueue
        PAGEWALK_LARGE_HARVEST_QUEUE: !Ref LargeHarvestQueue
        PAGEWALK_DELIVER_QUEUE: !Ref DeliverQueue
        PAGEWALK_GLUE_DATABASE: !Ref GlueDatabase
        PAGEWALK_DEFAULT_SCHEDULE: !Ref DefaultSchedule
        PAGEWALK_ALLOWED_RANGES: !Ref AllowedRanges
        PAGEWALK_ALLOW_PROXY: !Ref AllowProxy
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName

Resources:
  # Storage

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: !If [IsProd, Retain, Delete]
    UpdateReplacePolicy: !If [IsProd, Retain, Delete]
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: agenda, AttributeType: S}
        - {AttributeName: due, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: agenda, KeyType: HASH}
            - {AttributeName: due, KeyType: RANGE}
          Projection: {ProjectionType: ALL}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}

  # Not versioned: deleting a source must leave none of its data.
  DataBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: !If [IsProd, Retain, Delete]
    UpdateReplacePolicy: !If [IsProd, Retain, Delete]
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}}
          - {Status: Enabled, Prefix: replies/, ExpirationInDays: 1}

  InboxBucket:
    Type: AWS::S3::Bucket
    DependsOn: InboxQueuePolicy # S3 tries the queue when the bucket is made
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules: # S3 can refuse two rules for one action whose prefixes overlap
          - Status: Enabled
            Prefix: files/
            ExpirationInDays: 14
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}
          - Status: Enabled
            Prefix: results/
            ExpirationInDays: 14
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}
          - Status: Enabled
            Prefix: provisioning/
            ExpirationInDays: 1 # should the function keep failing
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}
      NotificationConfiguration:
        QueueConfigurations:
          - Event: s3:ObjectCreated:*
            Queue: !GetAtt InboxQueue.Arn
            Filter: {S3Key: {Rules: [{Name: prefix, Value: provisioning/}]}}
          - Event: s3:ObjectCreated:*
            Queue: !GetAtt InboxQueue.Arn
            Filter: {S3Key: {Rules: [{Name: prefix, Value: files/}]}}

  DataBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: !If [IsProd, Retain, Delete]
    UpdateReplacePolicy: !If [IsProd, Retain, Delete]
    Properties:
      Bucket: !Ref DataBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt DataBucket.Arn, !Sub "${DataBucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  InboxBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref InboxBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt InboxBucket.Arn, !Sub "${InboxBucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  GlueDatabase:
    Type: AWS::Glue::Database
    Properties:
      CatalogId: !Ref AWS::AccountId
      DatabaseInput:
        Name: !Join [_, !Split ["-", !Ref AWS::StackName]] # Athena needs quotes around a hyphen

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: !If [IsProd, Retain, Delete]
    UpdateReplacePolicy: !If [IsProd, Retain, Delete]
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # Queues. A message stays hidden for longer than its function can run.

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  HarvestQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 960
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  LargeHarvestQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 960
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  DeliverQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 960
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  # A queue between the bucket and the function lets a thousand files wait their turn for free.
  InboxQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 960
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  InboxQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref InboxQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Naming the bucket would be a cycle. The function reads only that bucket, whatever a message says.
          - Effect: Allow
            Principal: {Service: s3.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt InboxQueue.Arn
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}

  # Functions

  # `sam build` is not told the deploy's parameters, so it builds both layers, and the stack takes one.
  ArmLayer:
    Type: AWS::Serverless::LayerVersion
    Condition: IsArm
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  X86Layer:
    Type: AWS::Serverless::LayerVersion
    Condition: IsX86
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: x86_64
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete

  Api:
    Type: AWS::Serverless::Api
    Properties:
      Name: !Ref AWS::StackName
      StageName: !Ref Environment
      OpenApiVersion: 3.0.1 # without it SAM adds a second stage, named Stage
      EndpointConfiguration: {Type: REGIONAL}
      BinaryMediaTypes: ["*~1*"]
      Auth: {DefaultAuthorizer: AWS_IAM, InvokeRole: NONE}

  ApiFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-api
      CodeUri: functions/api
      Role: !GetAtt ApiRole.Arn
      Timeout: 29
      MemorySize: !Ref FunctionMemory # it previews replies, reads Parquet and publishes small uploads
      EphemeralStorage: {Size: 10240}
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]
      Events:
        Get: {Type: Api, Properties: {RestApiId: !Ref Api, Path: "/{proxy+}", Method: GET}}
        Post: {Type: Api, Properties: {RestApiId: !Ref Api, Path: "/{proxy+}", Method: POST}}
        Put: {Type: Api, Properties: {RestApiId: !Ref Api, Path: "/{proxy+}", Method: PUT}}
        Delete: {Type: Api, Properties: {RestApiId: !Ref Api, Path: "/{proxy+}", Method: DELETE}}

  TickFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-tick
      CodeUri: functions/tick
      Role: !GetAtt TickRole.Arn
      Timeout: 55
      MemorySize: 512
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60} # the next tick is the retry
      Events:
        EachMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  HarvestFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-harvest
      CodeUri: functions/harvest
      Role: !GetAtt HarvestRole.Arn
      Timeout: !Ref HarvestTimeout
      # 1769 is the least with a whole core. Whoever sets FunctionMemory may have a quota that allows no more.
      MemorySize: !If [HasHarvestMemory, !Ref HarvestMemory, !If [HasStandardMemory, 1769, !Ref FunctionMemory]]
      Environment:
        Variables:
          PAGEWALK_LARGE_MEMORY: !Ref FunctionMemory
      EphemeralStorage: {Size: 10240}
      RecursiveLoop: Allow # a long walk nudges itself; the engine has its own cap on hops
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetters.Arn} # for events from users' own rules
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]
      Events:
        Nudges:
          Type: SQS
          Properties:
            Queue: !GetAtt HarvestQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref MaxHarvests}

  # Takes over from HarvestFunction to publish much, or when a worker has died.
  LargeHarvestFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-large
      CodeUri: functions/harvest
      Role: !GetAtt HarvestRole.Arn
      Timeout: !Ref HarvestTimeout
      MemorySize: !Ref FunctionMemory
      EphemeralStorage: {Size: 10240}
      RecursiveLoop: Allow
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]
      Events:
        Nudges:
          Type: SQS
          Properties:
            Queue: !GetAtt LargeHarvestQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref MaxHarvests}

  DeliverFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-deliver
      CodeUri: functions/deliver
      Role: !GetAtt DeliverRole.Arn
      Timeout: 900
      MemorySize: !Ref FunctionMemory
      EphemeralStorage: {Size: 10240}
      RecursiveLoop: Allow
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]
      Events:
        Nudges:
          Type: SQS
          Properties:
            Queue: !GetAtt DeliverQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref MaxDeliveries}

  InboxFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-inbox
      CodeUri: functions/inbox
      Role: !GetAtt InboxRole.Arn
      Timeout: 900
      MemorySize: !Ref FunctionMemory
      EphemeralStorage: {Size: 10240}
      Events:
        Files:
          Type: SQS
          Properties:
            Queue: !GetAtt InboxQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2} # files for one source are published one at a time

  # Roles. Grants that several need are policies of their own.

  LogPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn

  VpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: InVpc
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
            # Only for the Lambda service: a request from the function's own code has this key.
            Condition: {"Null": {lambda:SourceFunctionArn: "true"}}

  # Pagewalk's secrets are STACK.source/ID. Those that users keep for secretsArn are STACK/ANYTHING.
  ReadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: [s3:GetObject, s3:ListBucket] # without ListBucket a missing key is a 403
            Resource: [!GetAtt DataBucket.Arn, !Sub "${DataBucket.Arn}/*"]
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource:
              - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}.source/*
              - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*

  # To publish a run, announce it, and clear up after a source that was deleted meanwhile.
  PublishPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:DeleteItem]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: [!Sub "${DataBucket.Arn}/sources/*", !Sub "${DataBucket.Arn}/datasets/*"]
          - Effect: Allow
            Action: sqs:SendMessage*
            Resource: [!GetAtt HarvestQueue.Arn, !GetAtt LargeHarvestQueue.Arn, !GetAtt DeliverQueue.Arn]
          - Effect: Allow
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
            Condition: {StringEqualsIfExists: {events:source: !Sub "pagewalk.${AWS::StackName}"}}
          - Effect: Allow
            Action: secretsmanager:DeleteSecret
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}.source/*

  # To save a source: its secrets, and the Glue table of a name or destination that it no longer has.
  SavePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [secretsmanager:CreateSecret, secretsmanager:PutSecretValue]
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}.source/*
          - Effect: Allow
            Action: [glue:GetTable, glue:DeleteTable]
            Resource:
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${GlueDatabase}
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${GlueDatabase}/*

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Ref ReadPolicy
        - !Ref PublishPolicy
        - !Ref SavePolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:PutObject
                Resource: [!Sub "${DataBucket.Arn}/replies/*", !Sub "${InboxBucket.Arn}/files/*"]
              - Effect: Allow
                Action: [s3:GetObject, s3:ListBucket]
                Resource: [!GetAtt InboxBucket.Arn, !Sub "${InboxBucket.Arn}/results/files/*"]

  TickRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogPolicy]
      Policies:
        - PolicyName: tick
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/due
              - Effect: Allow
                Action: sqs:SendMessage*
                Resource: [!GetAtt HarvestQueue.Arn, !GetAtt LargeHarvestQueue.Arn, !GetAtt DeliverQueue.Arn]

  HarvestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Ref ReadPolicy
        - !Ref PublishPolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: harvest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: [!GetAtt HarvestQueue.Arn, !GetAtt LargeHarvestQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetters.Arn
              - Effect: Allow # rotated refresh tokens, and no other secret
                Action: [secretsmanager:CreateSecret, secretsmanager:PutSecretValue]
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}.source/*-tokens*

  DeliverRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Ref ReadPolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:SendMessage*]
                Resource: !GetAtt DeliverQueue.Arn
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: [s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
                Resource: !Sub ${DataBucket.Arn}/sources/*/exports/*
              - Effect: Allow
                Action: [glue:GetTable, glue:CreateTable, glue:UpdateTable]
                Resource:
                  - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
                  - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${GlueDatabase}
                  - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${GlueDatabase}/*
              - !If
                - HasOpenSearch
                - Effect: Allow
                  Action: [es:ESHttpGet, es:ESHttpPut, es:ESHttpPost, aoss:APIAccessAll]
                  Resource: [!Ref OpenSearchArn, !Sub "${OpenSearchArn}/*"]
                - !Ref AWS::NoValue

  InboxRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogPolicy, !Ref ReadPolicy, !Ref PublishPolicy, !Ref SavePolicy]
      Policies:
        - PolicyName: inbox
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt InboxQueue.Arn
              - Effect: Allow
                Action: s3:ListBucketVersions
                Resource: !GetAtt InboxBucket.Arn
              - Effect: Allow
                Action: [s3:GetObjectVersion, s3:DeleteObjectVersion]
                Resource: [!Sub "${InboxBucket.Arn}/provisioning/*", !Sub "${InboxBucket.Arn}/files/*"]
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${InboxBucket.Arn}/results/*

  UserPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Use Pagewalk's ${AWS::StackName} stack through its REST API and inbox
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: execute-api:Invoke
            Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/${Environment}/*
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: s3:PutObject
            Resource: [!Sub "${InboxBucket.Arn}/provisioning/*", !Sub "${InboxBucket.Arn}/files/*"]
          - Effect: Allow
            Action: [s3:GetObject, s3:ListBucket]
            Resource: [!GetAtt InboxBucket.Arn, !Sub "${InboxBucket.Arn}/results/*"]

  # Alarms

  # Not encrypted: CloudWatch cannot publish under the AWS-managed key, and an alarm holds no data.
  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  FailedRunsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A run failed. "pagewalk --stack NAME sources" shows which, and why.
      Namespace: Pagewalk
      MetricName: RunsFailed
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A source has waited over 15 minutes for a worker, or the tick has stopped.
      Namespace: Pagewalk
      MetricName: SourcesOverdue
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: breaching # every tick reports it
      AlarmActions: [!Ref AlarmTopic]

  DeliveryLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A destination is behind. The source's last report says why.
      Namespace: Pagewalk
      MetricName: DeliveryLag
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 1800 # a failing destination is tried, and so measured, at least every 15 minutes
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref MaxDeliveryLag
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Functions keep failing for a cause other than a source's API. Search the log for level ERROR.
      Namespace: Pagewalk
      MetricName: Faults
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A message or event could not be handled, and is in the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  ApiUrl:
    Description: The REST API is under /api/v2/catalog/source at this address
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/${Environment}
  UserPolicyArn:
    Description: Attach this to those who may use the stack
    Value: !Ref UserPolicy
  InboxBucket:
    Description: Takes files under provisioning/ and files/NAME/, and answers under results/
    Value: !Ref InboxBucket
  DataBucket:
    Description: Holds each dataset at datasets/NAME/current/data.parquet
    Value: !Ref DataBucket
  GlueDatabase:
    Description: Holds the tables of Glue destinations, for Athena
    Value: !Ref GlueDatabase
  SecretPrefix:
    Description: The name of a secret given as secretsArn must start with this
    Value: !Sub ${AWS::StackName}/
  HarvestFunctionArn:
    Description: 'A target for your own EventBridge rules, with the input {"source": NAME}'
    Value: !GetAtt HarvestFunction.Arn
  DeliverRoleArn:
    Description: The role to allow in an OpenSearch access policy
    Value: !GetAtt DeliverRole.Arn
  EventSource:
    Description: The source of "Run Finished" events on the default bus
    Value: !Sub pagewalk.${AWS::StackName}
  AlarmTopicArn:
    Description: Receives every alarm
    Value: !Ref AlarmTopic
  DeadLetterQueueUrl:
    Description: Holds what could not be handled, for 14 days
    Value: !Ref DeadLetters
  LogGroup:
    Description: Holds the logs of all the functions
    Value: !Ref Logs
