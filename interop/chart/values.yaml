tag: "1"
replicas: 1
# Adds a CronJob.
nightly: false
