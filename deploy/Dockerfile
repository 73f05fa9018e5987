# Wraps the archive of `make dist`:
#   docker build -f deploy/Dockerfile -t frameloom dist
# With several archives there, add --build-arg VERSION=... The base needs the glibc that the archive's VERSION file names.
ARG BASE=debian:13-slim

FROM ${BASE} AS unpacked
ARG VERSION=*
ADD frameloom-${VERSION}.tar.gz /unpacked/
RUN mv -T /unpacked/frameloom-* /opt/frameloom

FROM ${BASE}
RUN apt-get update \
	&& apt-get install -y --no-install-recommends ca-certificates \
	&& rm -rf /var/lib/apt/lists/* \
	&& useradd --uid 10001 --user-group --home-dir /data frameloom \
	&& install -d -o frameloom -g frameloom /data
COPY --from=unpacked /opt/frameloom /opt/frameloom
# That address needs a token: give FRAMELOOM_TOKEN or FRAMELOOM_TOKEN_FILE.
ENV PATH=/opt/frameloom/bin:$PATH FRAMELOOM_LISTEN=0.0.0.0:8420 FRAMELOOM_DATA=/data/cameras FRAMELOOM_CACHE=/data/cache
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8420
ENTRYPOINT ["frameloom"]
# A line for every frame would fill the container's log.
CMD ["serve", "--output", "/dev/null"]
