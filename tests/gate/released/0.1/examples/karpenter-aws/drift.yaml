# User data is part of the hash that the provider stores on each NodeClaim.
spec:
  userData: |
    #!/bin/sh
    echo changed
