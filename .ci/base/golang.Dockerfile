# Stands in for the official golang image. .ci/images supplies the context.
ARG DEBIAN
FROM ${DEBIAN}
LABEL govern.ci=golang
COPY go /usr/local/go
COPY mod /go/pkg/mod
COPY cache /go/cache
ENV PATH=/usr/local/go/bin:/usr/bin:/bin GOPATH=/go GOCACHE=/go/cache GOPROXY=off
