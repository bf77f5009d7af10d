Parameters:
  Subnets:
    Type: String
    Default: ${param:subnets}
    AllowedPattern: ^(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?$
    ConstraintDescription: must be subnet ids, separated by commas
  SecurityGroups:
    Type: String
    Default: ${param:securityGroups}
    AllowedPattern: ^(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?$
    ConstraintDescription: must be security group ids, separated by commas

Conditions:
  # Either is enough, so that one without the other fails the deployment instead of being ignored.
  InVpc: !Or
    - !Not [!Equals [!Ref Subnets, ""]]
    - !Not [!Equals [!Ref SecurityGroups, ""]]

# sweep talks to no cluster, so it stays outside.
extensions:
  ReconcileLambdaFunction:
    Properties:
      VpcConfig: !If
        - InVpc
        - SubnetIds: !Split [",", !Ref Subnets]
          SecurityGroupIds: !Split [",", !Ref SecurityGroups]
        - !Ref AWS::NoValue
