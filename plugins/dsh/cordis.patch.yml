# The row has dsh-watch's id, so that a profile written for dsh-watch configures it unchanged.
- insert:
    - id: dsh-watch
      name: watch-dsh-plugin
