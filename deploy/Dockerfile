# From the repository's root: docker build --file deploy/Dockerfile --tag firstpass .
FROM rust:1.100-alpine AS build
RUN apk add --no-cache build-base
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin firstpass

FROM alpine:3.25
# tini reaps the helpers that an interrupted git leaves behind.
RUN apk add --no-cache ca-certificates git tini \
    && adduser -D -u 10001 firstpass \
    && install -d -o firstpass -g firstpass -m 700 /data
COPY --from=build /source/target/release/firstpass /usr/local/bin/firstpass
USER 10001:10001
ENV FIRSTPASS_DATA_DIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["tini", "--", "firstpass"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
