apiVersion: v2
name: glovebox
description: Isolated Linux machines for AI agents, through a REST API
type: application
version: 0.1.0
kubeVersion: ">=1.28.0-0"
