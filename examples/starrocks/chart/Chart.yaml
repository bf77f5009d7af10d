apiVersion: v2
name: fe-proxy
description: A stand-in for a chart that has no value for Pod annotations. It is not the StarRocks chart.
version: 0.1.0
