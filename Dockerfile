FROM golang:1.27-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/seckill ./cmd/seckill

# Alpine brings a shell for the entry point and wget for the health check.
FROM alpine:3.23
COPY --from=build /out/seckill /usr/local/bin/seckill
USER 65532:65532
ENTRYPOINT ["seckill"]
