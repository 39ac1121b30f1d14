apiVersion: v2
name: lighthouse
description: The kinds that a typical operator's chart has, for testing with Helm
version: 1.0.0
kubeVersion: ">=1.34.0-0"
