Parameters:
  Subnets:
    Type: CommaDelimitedList
    Default: ${param:subnets}
    AllowedPattern: ^(subnet-[0-9a-f]+)?$
    ConstraintDescription: must be subnet ids, separated by commas
  SecurityGroups:
    Type: CommaDelimitedList
    Default: ${param:securityGroups}
    AllowedPattern: ^(sg-[0-9a-f]+)?$
    ConstraintDescription: must be security group ids, separated by commas

Conditions:
  # Either is enough, so that one without the other fails the deployment instead of being ignored.
  InVpc: !Or
    - !Not [!Equals [!Join ["", !Ref Subnets], ""]]
    - !Not [!Equals [!Join ["", !Ref SecurityGroups], ""]]

# sweep talks to no cluster, so it stays outside.
extensions:
  ReconcileLambdaFunction:
    Properties:
      VpcConfig: !If
        - InVpc
        - SubnetIds: !Ref Subnets
          SecurityGroupIds: !Ref SecurityGroups
        - !Ref AWS::NoValue
