# Start it with `docker compose up -d`. docs/deploy.md has the rest.
services:
  chatspool:
    build: .
    image: chatspool
    pull_policy: build
    container_name: chatspool
    restart: unless-stopped
    ports:
      # Docker's published ports get past the host's firewall, so this names loopback.
      - 127.0.0.1:3000:3000
    volumes:
      - store:/data
    # packaging/systemd/chatspool.env lists the settings.
    # environment:
    #   CHATSPOOL_MAX_STORE_SIZE: 8GiB
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Time for the last commit on a busy SD card.
    stop_grace_period: 90s
    # Docker would keep the whole log for ever.
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "3" }

volumes:
  store:
    name: chatspool
