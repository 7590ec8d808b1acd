# Makes an OCI image, with no daemon and no root.
# shellcheck shell=bash

image_user=65532

# fill_image TREE, whose opt/muster/ is the archive's contents, adds a small system round that.
fill_image() {
  local loader applet
  mkdir -p "$1"/{etc/muster,tmp,usr/{bin,lib,share}}
  chmod 1777 "$1/tmp"
  ln -s usr/bin "$1/bin"
  ln -s /opt/muster/bin/muster "$1/usr/bin"
  ln -s /opt/muster/share/zoneinfo "$1/usr/share"
  printf '%s\n' root:x:0:0::/:/bin/sh "muster:x:$image_user:$image_user::/var/lib/muster:/bin/sh" >"$1/etc/passwd"
  printf '%s\n' root:x:0: "muster:x:$image_user:" >"$1/etc/group"

  # These two run on the archive's C library.
  install -t "$1/usr/bin" /bin/busybox /usr/bin/tini
  loader=$(patchelf --print-interpreter /bin/busybox)
  mkdir -p "$1/lib" "$1${loader%/*}"
  ln -s "/opt/muster/lib/${loader##*/}" "$1$loader"
  ln -s /opt/muster/lib "$1/lib/$(dpkg-architecture --query DEB_HOST_MULTIARCH)"
  for applet in $(/bin/busybox --list); do
    [[ $applet == busybox ]] || ln -s busybox "$1/usr/bin/$applet"
  done
  add_licenses "$1/opt/muster/licenses" busybox tini
}

# write_image TREE VERSION FILE
write_image() {
  local image=layout:$2 manifest time=@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}
  tar -C "$1" --owner=0 --group=0 --numeric-owner --sort=name --mtime="$time" -cf layer.tar .
  # A new volume takes its owner from the folder that it covers.
  mkdir -p owned/var/lib/muster
  tar -C owned --owner=0 --group=0 --numeric-owner --mtime="$time" --no-recursion -rf layer.tar ./var ./var/lib
  tar -C owned --owner=$image_user --group=$image_user --numeric-owner --mtime="$time" -rf layer.tar ./var/lib/muster

  umoci init --layout layout
  umoci new --image "$image"
  umoci raw add-layer --image "$image" layer.tar
  # tini reaps the orphans that a container's first process inherits, and passes signals on.
  umoci config --image "$image" --config.entrypoint={tini,-s,--,muster} --config.cmd=serve \
    --config.user=$image_user:$image_user --config.{workingdir,volume}=/var/lib/muster \
    --config.env={PATH=/usr/local/bin:/usr/bin,MUSTER_BIND=0.0.0.0} --config.exposedports=771{1,2,3}/tcp \
    --config.label=org.opencontainers.image.{title=Muster,version="$2"}
  umoci gc --layout layout

  # containerd and Podman take the image's name from the index, and Docker from a list of its own.
  jq --arg name "docker.io/library/muster:$2" '.manifests[0].annotations["io.containerd.image.name"] = $name' \
    layout/index.json >index.json
  mv index.json layout
  manifest=$(jq -r '.manifests[0].digest | sub(":"; "/")' layout/index.json)
  jq --arg name "muster:$2" 'def file: "blobs/" + (.digest | sub(":"; "/"));
    [{Config: (.config | file), RepoTags: [$name], Layers: (.layers | map(file))}]' \
    "layout/blobs/$manifest" >layout/manifest.json
  tar -C layout --owner=0 --group=0 --mode=a+rX --sort=name -cf "$3" blobs index.json manifest.json oci-layout
}
