ARG BASE
FROM ${BASE}
COPY node.py /node.py
RUN rm /bin/sh
CMD ["python3", "/node.py"]
