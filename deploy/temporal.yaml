# Temporal's dynamic config. The server's image ships no such file.
limit.maxIDLength:
  # The width of the id columns in the PostgreSQL schema.
  - value: 255
system.forceSearchAttributesCacheRefreshOnRead:
  # Makes new search attributes usable at once, at the cost of more reads. Turn this off on a busy server.
  - value: true
frontend.namespaceRPS.visibility:
  # The rate limit for lists and counts. Dogwatch works with the default of 10, but its lists lag when many people look.
  - value: 100
history.timerProcessorMaxPollRPS:
  # How many times a second each of the four shards may poll for due timers. The default of 20 delays deadlines.
  - value: 200
history.transferProcessorMaxPollRPS:
  # The same limit for the tasks that those timers create.
  - value: 200
