AWSTemplateFormatVersion: "2010-09-09"
Description: Connects one EKS cluster to podmark. Deploy it in that cluster's account and region.

Parameters:
  ClusterName:
    Type: String
    Description: The cluster's name in EKS. Its authentication mode must be API or API_AND_CONFIG_MAP.
    AllowedPattern: ^[0-9A-Za-z][A-Za-z0-9_-]{0,99}$
  ReconcileRoleArn:
    Type: String
    Description: The podmark stack's output of this name.
    AllowedPattern: ^arn:aws[a-z-]*:iam::\d{12}:role/[\w+=,.@/-]+$
    ConstraintDescription: must be the ARN of one IAM role
  QueueArn:
    Type: String
    Description: The podmark stack's output of this name.
    AllowedPattern: ^arn:aws[a-z-]*:sqs:[a-z0-9-]+:\d{12}:[\w-]+\.fifo$
    ConstraintDescription: must be the ARN of one FIFO queue, not its URL
  Namespace:
    Type: String
    Description: The namespace of the Helm release.
    Default: podmark-system
    AllowedPattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
  OidcProvider:
    Type: String
    Description: For IRSA, the cluster's OIDC issuer without https://. Leave it empty for Pod Identity.
    Default: ""
    AllowedPattern: ^([a-z0-9.-]+/id/[A-Za-z0-9]+)?$
    ConstraintDescription: must be empty, or like oidc.eks.eu-west-1.amazonaws.com/id/0123ABCD

Conditions:
  UsesPodIdentity: !Equals [!Ref OidcProvider, ""]

Resources:
  AccessRole:
    Type: AWS::IAM::Role
    Properties:
      Description: !Sub podmark's identity in the cluster ${ClusterName}
      # The podmark stack trusts role/podmark*. A path matches that, and leaves the name free to be unique.
      Path: /podmark/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS: !Ref ReconcileRoleArn
            Action: sts:AssumeRole
      Policies:
        - PolicyName: find-the-cluster
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: eks:DescribeCluster
                Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterName}

  # No access policy: all its rights come from the chart, where admission limits them.
  AccessEntry:
    Type: AWS::EKS::AccessEntry
    Properties:
      ClusterName: !Ref ClusterName
      PrincipalArn: !GetAtt AccessRole.Arn
      Type: STANDARD
      KubernetesGroups: ["podmark:reconcilers"]

  WatcherRole:
    Type: AWS::IAM::Role
    Properties:
      Description: !Sub podmark's watcher in the cluster ${ClusterName}
      # The queue admits senders from other accounts only under role/podmark*.
      Path: /podmark/
      AssumeRolePolicyDocument: !If
        - UsesPodIdentity
        - Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal:
                Service: pods.eks.amazonaws.com
              Action: ["sts:AssumeRole", "sts:TagSession"]
              Condition:
                StringEquals:
                  aws:RequestTag/eks-cluster-arn: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterName}
                  aws:RequestTag/kubernetes-namespace: !Ref Namespace
                  aws:RequestTag/kubernetes-service-account: podmark-watcher
        # JSON text, because CloudFormation cannot put a parameter in a key.
        - !Sub |
          {
            "Version": "2012-10-17",
            "Statement": [{
              "Effect": "Allow",
              "Principal": {"Federated": "arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/${OidcProvider}"},
              "Action": "sts:AssumeRoleWithWebIdentity",
              "Condition": {"StringEquals": {
                "${OidcProvider}:aud": "sts.amazonaws.com",
                "${OidcProvider}:sub": "system:serviceaccount:${Namespace}:podmark-watcher"
              }}
            }]
          }
      Policies:
        - PolicyName: send-events
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !Ref QueueArn

  WatcherAssociation:
    Type: AWS::EKS::PodIdentityAssociation
    Condition: UsesPodIdentity
    Properties:
      ClusterName: !Ref ClusterName
      Namespace: !Ref Namespace
      ServiceAccount: podmark-watcher
      RoleArn: !GetAtt WatcherRole.Arn

Outputs:
  RoleArn:
    Description: For eks.roleArn in the Fleet file
    Value: !GetAtt AccessRole.Arn
  WatcherRoleArn:
    Description: With IRSA, for the service account's annotation eks.amazonaws.com/role-arn
    Value: !GetAtt WatcherRole.Arn
  WatcherRoleId:
    Description: For watcherRoleId in the Fleet file. SQS reports a sender by this id, not by its ARN
    Value: !GetAtt WatcherRole.RoleId
