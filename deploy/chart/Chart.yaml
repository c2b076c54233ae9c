apiVersion: v2
name: dogwatch
description: Dogwatch's API and Temporal workers, on a Temporal that you already have
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: '>=1.27.0-0'
