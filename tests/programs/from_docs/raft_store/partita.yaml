command: python main.py --id {id} --port {port} --peers {peers} --dir {data_dir}
