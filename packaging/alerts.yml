# Prometheus alert rules. They expect the scrape job to be named chatspool.
groups:
  - name: chatspool
    rules:
      - alert: ChatspoolDown
        expr: up{job="chatspool"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: chatspool does not answer. See `systemctl status chatspool`.

      - alert: ChatspoolCannotWrite
        expr: chatspool_problem{problem="storage_failing"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The store takes no writes, so nothing is being recorded.

      - alert: ChatspoolDiskLow
        expr: chatspool_problem{problem="storage_low"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Free space is under twice --min-free-space, so recording is pausing.

      - alert: ChatspoolStoreDamaged
        expr: chatspool_problem{problem="storage_damaged"} == 1
        labels: { severity: critical }
        annotations:
          summary: Part of the store is unreadable. Restore a backup, or see `chatspool salvage`.

      - alert: ChatspoolYouTubeFailing
        expr: chatspool_problem{problem="upstream_failing"} == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Requests to YouTube keep failing. Run `sudo chatspool doctor`.

      - alert: ChatspoolYouTubePaused
        expr: chatspool_problem{problem="upstream_rate_limited"} == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: YouTube has told this server to wait, so nothing is being recorded.

      - alert: ChatspoolOverloaded
        # It comes and goes with the chats' speed, and each time may cost messages.
        expr: avg_over_time(chatspool_problem{problem="overloaded"}[10m]) > 0.25
        labels: { severity: warning }
        annotations:
          summary: A chat is polled too late, or a followed stream has no place. Raise --upstream-rate or --max-rooms.

      - alert: ChatspoolFollowsFailing
        expr: chatspool_problem{problem="follows_failing"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A follow cannot be checked, so its streams may be missed. See `sudo chatspool follow`.

      - alert: ChatspoolSignInExpired
        expr: chatspool_problem{problem="sign_in_expired"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: YouTube no longer takes the cookies, so members-only chat is not recorded. Replace the --cookies file.

      - alert: ChatspoolOutputFailing
        expr: chatspool_problem{problem="output_failing"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: An output cannot deliver, and its events wait. See `sudo chatspool outputs`.

      - alert: ChatspoolYouTubeRateLimits
        expr: increase(chatspool_rate_limited_total{direction="received"}[1h]) > 3
        labels: { severity: warning }
        annotations:
          summary: YouTube keeps answering 429. Lower --upstream-rate.

      - alert: ChatspoolGaps
        expr: increase(chatspool_gaps_total[1h]) > 3
        labels: { severity: warning }
        annotations:
          summary: Recording keeps being interrupted, and messages may be missing.

      - alert: ChatspoolUnknownItems
        expr: increase(chatspool_unknown_items_total[1h]) > 10 + 0.01 * increase(chatspool_messages_total[1h])
        labels: { severity: warning }
        annotations:
          summary: Over 1% of chat is not understood. YouTube's format may have changed.
