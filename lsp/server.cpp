// One thread reads messages, one proves, and the main one does everything else: it alone touches
// the documents and the output.

#include "lsp/server.h"

#include <algorithm>
#include <deque>
#include <istream>
#include <map>
#include <utility>

#include "lsp/features.h"
#include "lsp/prover.h"
#include "lsp/workspace.h"
#include "support/system/messages.h"

namespace croq::lsp {
namespace {

using Clock = Prover::Clock;

/// How long typing must rest before a proof starts.
constexpr std::chrono::milliseconds kPause{250};
constexpr std::chrono::seconds kDefaultProofLimit{60};

constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kMethodNotFound = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kNotInitialized = -32002;
constexpr int kRequestCancelled = -32800;
constexpr int kRequestFailed = -32803;

constexpr std::string_view kCodeLens = "textDocument/codeLens";

const std::map<std::string_view, Json (*)(const Query&)> kFeatures = {
    {"textDocument/codeAction", code_actions},
    {kCodeLens, code_lenses},
    {"textDocument/completion", completion},
    {"textDocument/definition", definition},
    {"textDocument/documentHighlight", highlights},
    {"textDocument/documentSymbol", outline},
    {"textDocument/hover", hover},
    {"textDocument/inlayHint", inlay_hints},
    {"textDocument/prepareRename", prepare_rename},
    {"textDocument/references", references},
    {"textDocument/rename", rename},
    {"textDocument/signatureHelp", signature_help},
    {"croq/generatedCode", generated_code}};

constexpr std::string_view kCapabilities = R"({
  "textDocumentSync": {"openClose": true, "change": 1, "save": true},
  "codeActionProvider": {"codeActionKinds": ["quickfix"]},
  "codeLensProvider": {"resolveProvider": false},
  "completionProvider": {"triggerCharacters": ["."]},
  "definitionProvider": true,
  "documentHighlightProvider": true,
  "documentSymbolProvider": true,
  "hoverProvider": true,
  "inlayHintProvider": true,
  "referencesProvider": true,
  "renameProvider": {"prepareProvider": true},
  "signatureHelpProvider": {"triggerCharacters": ["(", "[", ","]}})";

/// What the other threads leave for the main one.
class Inbox {
 public:
  using Task = std::function<void()>;

  /// An edit also stops the checking of a text that is now old.
  void post(Task task, bool is_edit = false) {
    const std::scoped_lock lock(mutex_);
    if (is_edit) idle_.request_stop();
    tasks_.push_back(std::move(task));
    arrived_.notify_one();
  }
  Task take() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return !tasks_.empty(); });
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }
  /// None unless it is empty.
  std::optional<std::stop_token> until_interrupted() {
    const std::scoped_lock lock(mutex_);
    idle_ = {};
    return tasks_.empty() ? std::optional(idle_.get_token()) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Task> tasks_;
  std::stop_source idle_;
};

class Server {
 public:
  Server(api::Options options, Clock::duration limit, std::ostream& out)
      : out_(out), workspace_(std::move(options)), prover_(limit) {}

  bool run(std::istream& in) {
    // Or else reading would flush the output from the other thread.
    in.tie(nullptr);
    const std::jthread reader([&] { read_all(in); });
    while (!has_ended_) {
      inbox_.take()();
      if (const auto token = inbox_.until_interrupted(); token && !is_shut_down_) check_all(*token);
    }
    return is_shut_down_;
  }

 private:
  void read_all(std::istream& in) {
    while (std::optional<Message> message = read_message(in)) {
      const Json method =
          message->body.is_object() ? message->body.value("method", Json()) : Json();
      if (method == "exit") break;
      inbox_.post([this, received = std::move(*message)] { receive(received); },
                  method == "textDocument/didChange");
    }
    inbox_.post([this] { has_ended_ = true; });
  }

  void send(Json message) {
    message["jsonrpc"] = "2.0";
    write_message(out_, message);
  }
  void respond(const Json& id, Json result) { send({{"id", id}, {"result", std::move(result)}}); }
  void refuse(const Json& id, int code, const std::string& message) {
    send({{"id", id}, {"error", {{"code", code}, {"message", message}}}});
  }

  void receive(const Message& message) {
    if (!message.problem.empty()) return refuse(nullptr, kParseError, message.problem);
    const Json& body = message.body;
    // The answers to our own requests say nothing.
    if (body.contains("result") || body.contains("error")) return;
    const Json id = body.value("id", Json());
    if (!body.value("method", Json()).is_string())
      return refuse(id, kInvalidRequest, "a message needs a `method`");
    const Json params = body.value("params", Json::object());
    try {
      id.is_null() ? on_notification(body["method"], params)
                   : on_request(id, body["method"], params);
    } catch (const Json::exception& error) {
      fail(id, kInvalidParams, error.what());
    } catch (const std::exception& error) {
      fail(id, kRequestFailed, error.what());
    }
  }

  void fail(const Json& id, int code, const std::string& message) {
    if (!id.is_null()) return refuse(id, code, message);
    send({{"method", "window/logMessage"}, {"params", {{"type", 1}, {"message", message}}}});
  }

  void on_request(const Json& id, const std::string& method, const Json& params) {
    if (is_shut_down_) return refuse(id, kInvalidRequest, "the server has been shut down");
    if (method == "initialize") return respond(id, initialise(params));
    if (!is_initialised_) return refuse(id, kNotInitialized, "`initialize` must come first");
    if (method == "shutdown") {
      is_shut_down_ = true;
      answer_waiting();
      return respond(id, nullptr);
    }
    const auto feature = kFeatures.find(method);
    if (feature == kFeatures.end())
      return refuse(id, kMethodNotFound, "there is no method " + method);
    const auto open = workspace_.documents.find(params.at("textDocument").at("uri"));
    if (open == workspace_.documents.end())
      return refuse(id, kRequestFailed, "the document is not open");
    Document& document = open->second;
    if (!document.is_checked) check(document, {});
    // A client that cannot be told to ask again gets its verdicts when there are some.
    if (method == kCodeLens && !document.proof && !refreshes_lenses_) {
      waiting_.emplace_back(id, document.uri);
      return;
    }
    respond(id, feature->second({document, params, workspace_.options()}));
  }

  Json initialise(const Json& params) {
    const auto has = [&](const char* path) {
      return params.is_object() && params.value(Json::json_pointer(path), Json()) == true;
    };
    refreshes_lenses_ = has("/capabilities/workspace/codeLens/refreshSupport");
    is_initialised_ = true;
    return {{"capabilities", Json::parse(kCapabilities)},
            {"serverInfo", {{"name", "croq"}, {"version", CROQ_VERSION}}}};
  }

  void on_notification(const std::string& method, const Json& params) {
    if (!is_initialised_ || is_shut_down_) return;
    if (method == "textDocument/didOpen") {
      set_text(params.at("textDocument"), params.at("textDocument").at("text"));
    } else if (method == "textDocument/didChange") {
      for (const Json& change : params.at("contentChanges")) {
        if (change.contains("range")) throw Refusal("a change must hold the whole text");
        set_text(params.at("textDocument"), change.at("text"));
      }
    } else if (method == "textDocument/didClose") {
      close(params.at("textDocument").at("uri"));
    } else if (method == "textDocument/didSave") {
      workspace_.invalidate_readers(path_of(params.at("textDocument").at("uri")));
    } else if (method == "workspace/didChangeWatchedFiles") {
      for (const Json& change : params.at("changes"))
        workspace_.invalidate_readers(path_of(change.at("uri")));
    } else if (method == "$/cancelRequest") {
      const Json& id = params.at("id");
      if (std::erase_if(waiting_, [&](const auto& request) { return request.first == id; }) > 0)
        refuse(id, kRequestCancelled, "cancelled");
    }
  }

  void set_text(const Json& identifier, const std::string& text) {
    const std::string uri = identifier.at("uri");
    prover_.cancel(uri);
    was_edited_ = workspace_.documents.contains(uri);
    workspace_.set_text(uri, path_of(uri), text, identifier.value("version", int64_t{0}));
  }

  void close(const std::string& uri) {
    prover_.cancel(uri);
    workspace_.close(uri);
    publish(Json{{"uri", uri}, {"diagnostics", Json::array()}});
    answer_waiting();
  }

  void check_all(const std::stop_token& token) {
    for (auto& [uri, document] : workspace_.documents) {
      if (!document.is_checked) check(document, token);
    }
  }

  void check(Document& document, const std::stop_token& token) {
    prover_.cancel(document.uri);
    if (!workspace_.check(document, token)) return;
    publish(document);
    api::Options options = workspace_.options();
    options.frontend.index_symbols = false;
    const auto done = [this, uri = document.uri,
                       revision = document.revision](std::shared_ptr<const Proof> proof) {
      inbox_.post(
          [this, uri, revision, result = std::move(proof)] { on_proof(uri, revision, result); });
    };
    const Clock::time_point start = was_edited_ ? Clock::now() + kPause : Clock::now();
    prover_.submit(document.uri, {document.path, document.text, std::move(options), start, done});
  }

  void on_proof(const std::string& uri, int64_t revision, std::shared_ptr<const Proof> proof) {
    const auto open = workspace_.documents.find(uri);
    if (is_shut_down_ || open == workspace_.documents.end() || open->second.revision != revision)
      return;
    open->second.proof = std::move(proof);
    publish(open->second);
    answer_waiting();
  }

  void publish(const Json& params) {
    send({{"method", "textDocument/publishDiagnostics"}, {"params", params}});
  }

  void publish(const Document& document) {
    publish(Json{{"uri", document.uri},
                 {"version", document.version},
                 {"diagnostics", diagnostics(document)}});
    // A verdict on an older text must not stay on the screen.
    if (refreshes_lenses_)
      send({{"id", ++requests_sent_}, {"method", "workspace/codeLens/refresh"}});
  }

  void answer_waiting() {
    std::erase_if(waiting_, [&](const std::pair<Json, std::string>& request) {
      const auto open = workspace_.documents.find(request.second);
      const bool is_gone = is_shut_down_ || open == workspace_.documents.end();
      if (!is_gone && !open->second.proof) return false;
      respond(request.first,
              is_gone ? Json() : code_lenses({open->second, Json(), workspace_.options()}));
      return true;
    });
  }

  std::ostream& out_;
  Workspace workspace_;
  Inbox inbox_;
  /// The requests for code lenses that wait for a proof, each with its document.
  std::vector<std::pair<Json, std::string>> waiting_;
  int64_t requests_sent_ = 0;
  bool is_initialised_ = false;
  bool refreshes_lenses_ = false;
  /// Whether the last text came by typing, and not by opening a file.
  bool was_edited_ = false;
  bool is_shut_down_ = false;
  bool has_ended_ = false;
  /// Last, since its thread uses the inbox.
  Prover prover_;
};

}  // namespace

bool serve(api::Options options, std::istream& in, std::ostream& out) {
  const std::optional<Clock::time_point> deadline = options.cancellation.deadline;
  const Clock::duration limit = deadline ? *deadline - Clock::now() : kDefaultProofLimit;
  options.progress = ignore_progress;
  return Server(std::move(options), limit, out).run(in);
}

}  // namespace croq::lsp
