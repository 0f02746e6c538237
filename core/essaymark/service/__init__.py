"""What the service and its clients share: the protocol, the review rules and the client."""
