# The linters read the packages as the tests build them, with -race, so that they are compiled once.
GOLANGCI_LINT := go run -exec "env 'GOFLAGS=$$(go env GOFLAGS) -race'" github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
BIOME := npx --yes @biomejs/biome@2.6.12
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: test servers lint bench soak dist

# Every test, with the race detector, on real servers. A skipped test is a failure.
test: servers
	scripts/test -race ./...
	cd bench && ../scripts/test -race ./...

# Installs the servers and tools that the tests need and that are missing.
servers:
	scripts/install mysql redis zookeeper etcd nginx chromium promtool curl wget jq gcc

lint:
	scripts/install shellcheck npx gcc
	go vet -race ./...
	$(GOLANGCI_LINT) run
	cd bench && go vet -race ./... && $(GOLANGCI_LINT) run
	git grep -lzE '^#!.*[/ ](ba)?sh$$' -- ':!*.go' ':!*.md' | xargs -0 shellcheck
	git ls-files -z '*.js' | xargs -0 $(BIOME) lint --error-on-warnings

bench:
	scripts/install mysql redis zookeeper etcd nginx
	cd bench && go run ./locks && go run ./shop

# 200 seeded schedules of faults.
soak:
	scripts/install mysql redis zookeeper etcd
	go test ./loadtest -run '^TestRandomFaultSchedules$$' -v -timeout 2h -parallel 4 -soak 1-200

dist:
	for platform in $(PLATFORMS); do \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		go build -ldflags='-s -w' -trimpath -o "dist/seckill-$$GOOS-$$GOARCH$$(go env GOEXE)" ./cmd/seckill || exit; \
	done
