// Package deploy holds the gateway's configuration and the alert rules. Its
// tests run docker-compose.yml and docs/operations.md without a Docker engine.
package deploy
