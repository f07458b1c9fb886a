# Sourced inside .servers. Starts servers on loopback, and stops them when the script ends.

servers=$PWD
started=()
trap 'kill "${started[@]}" 2>/dev/null; wait "${started[@]}" 2>/dev/null || true' EXIT

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Wait until the server that was just started answers at an address, or show its log.
await() {
  started+=($!)
  for _ in {1..240}; do
    curl -sf --noproxy '*' -m 5 -o /dev/null "$1" && return
    kill -0 $! 2>/dev/null || break
    sleep 0.25
  done
  cat "$2"
  return 1
}

ollama() { HOME=$servers OLLAMA_HOST=$ollama_host "$servers/ollama/bin/ollama" "$@"; }

start_ollama() {
  ollama_host=127.0.0.1:$(free_port)
  HOME=$servers OLLAMA_HOST=$ollama_host OLLAMA_MODELS=$servers/models OLLAMA_NO_CLOUD=1 \
    OLLAMA_CONTEXT_LENGTH=256 ollama/bin/ollama serve >ollama.log 2>&1 &
  await "http://$ollama_host/api/version" ollama.log
}

# Takes the window, in tokens.
start_llama_cpp() {
  llama_cpp_host=127.0.0.1:$(free_port)
  llama.cpp/bin/llama-server --model smol.gguf --offline --ctx-size "$1" --parallel 1 --threads 1 \
    --host 127.0.0.1 --port "${llama_cpp_host#*:}" >"llama.cpp.$1.log" 2>&1 &
  await "http://$llama_cpp_host/health" "llama.cpp.$1.log"
}
