cores:
  tofu:
    type: command
    start: [./apply.sh]
    observe: [./observe.sh]
    features: [groups, upgrade]
    # A real provider needs its credentials, such as:
    # env: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY]
