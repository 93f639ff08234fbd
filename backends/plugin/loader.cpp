#include <cornu/backends/plugin/loader.h>

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <span>
#include <sstream>

#include <cornu/framework/internal/distributed/communicator.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal {

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string folder_of(const std::string& file) {
  const std::size_t slash = file.rfind('/');
  return slash == std::string::npos ? "." : file.substr(0, slash);
}

/// The folder of the library or program that holds cornu, and then those where it finds libraries.
std::vector<std::string> own_folders() {
  Dl_info info{};
  link_map* self = nullptr;
  const bool is_known = dladdr1(reinterpret_cast<const void*>(&own_folders), &info,
                                reinterpret_cast<void**>(&self), RTLD_DL_LINKMAP) != 0;
  // The loader has no name for the program itself.
  std::error_code unknown;
  std::vector folders = {
      folder_of(is_known && *self->l_name != '\0'
                    ? self->l_name
                    : std::filesystem::read_symlink("/proc/self/exe", unknown).string())};
  if (!is_known) return folders;

  Dl_serinfo sizes{};
  if (dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0) return folders;
  std::vector<Dl_serinfo> search(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (dlinfo(self, RTLD_DI_SERINFO, search.data()) != 0) return folders;
  for (const Dl_serpath& path : std::span(&search[0].dls_serpath[0], sizes.dls_cnt))
    folders.emplace_back(path.dls_name);
  return folders;
}

/// Where the plug-in is, or else where it is first looked for.
std::string plugin_file(const char* name) {
  const std::vector<std::string> folders = own_folders();
  for (const std::string& folder : folders) {
    if (std::string file = folder + "/" + name; access(file.c_str(), F_OK) == 0) return file;
  }
  return folders.front() + "/" + name;
}

/// Libraries are never closed, so their handles need no owner.
void* open_library(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); }

std::string last_error() {
  const char* message = dlerror();
  return message != nullptr ? message : "no reason given";
}

std::vector<std::string> matches(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, &globfree);
  if (glob(pattern.c_str(), 0, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

/// Tries each of `folders` in turn, where "" is the system's loader. Returns the one it came from.
std::string load_library(const PluginSearch::Library& library,
                         const std::vector<std::string>& folders) {
  void* handle = nullptr;
  std::string reason;
  for (const std::string& folder : folders) {
    for (const std::string& file :
         folder.empty() ? std::vector{library.file} : matches(folder + "/" + library.file)) {
      if (handle != nullptr) break;
      handle = open_library(file);
      if (handle == nullptr) reason = last_error();
    }
  }
  if (handle == nullptr) {
    fail<DeviceError>("no {} ({}); if it is installed, name its folder in CORNU_CUDA_LIBRARY_PATH",
                      library.product, reason);
  }
  link_map* loaded = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, &loaded) == 0 ? folder_of(loaded->l_name) : ".";
}

std::vector<std::string> chosen_folders() {
  std::vector<std::string> folders;
  std::istringstream listed(variable("CORNU_CUDA_LIBRARY_PATH"));
  for (std::string folder; std::getline(listed, folder, ':');) {
    if (!folder.empty()) folders.push_back(folder);
  }
  return folders;
}

std::vector<std::string> usual_folders() {
  std::vector<std::string> folders;
  for (const std::string& toolkit :
       {variable("CUDA_HOME"), variable("CONDA_PREFIX"), std::string("/usr/local/cuda*")}) {
    if (!toolkit.empty()) folders.push_back(toolkit + "/lib*");
  }
  // pip's nvidia-* packages.
  const std::string home = variable("HOME");
  for (const std::string& python :
       {variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"), home.empty() ? home : home + "/.local",
        std::string("/usr/local"), std::string("/usr")}) {
    if (!python.empty()) folders.push_back(python + "/lib/python3*/*-packages/nvidia/*/lib");
  }
  return folders;
}

}  // namespace

PluginSearch default_search(const std::string& why_not_built) {
  // A plug-in that the user names must find its own libraries.
  if (const std::string named = variable("CORNU_CUDA_PLUGIN"); !named.empty())
    return {named, "CORNU_CUDA_PLUGIN names it", {}, {}, {}};

  const std::string cuda = "CUDA 13 runtime", cublas = "cuBLAS 13", cudnn = "cuDNN 9";
  // cuDNN aborts the process if it cannot find a part of itself, so each is loaded here first.
  return {plugin_file("libcornu_cuda.so"),
          why_not_built,
          "libcuda.so.1",
          {{"libcudart.so.13", cuda},
           {"libcublasLt.so.13", cublas},
           {"libcublas.so.13", cublas},
           {"libcudnn.so.9", cudnn},
           {"libcudnn_graph.so.9", cudnn},
           {"libcudnn_ops.so.9", cudnn},
           {"libcudnn_adv.so.9", cudnn}},
          usual_folders(),
          chosen_folders()};
}

bool has_driver(const PluginSearch& search) {
  return search.driver.empty() || open_library(search.driver) != nullptr;
}

const Plugin& load_plugin(const PluginSearch& search) {
  // The driver comes first, so that a machine with no GPU loads none of CUDA's large libraries.
  std::vector<std::string> missing;
  if (!has_driver(search))
    missing.push_back(text("no NVIDIA driver ({} was not found)", search.driver));
  if (access(search.plugin.c_str(), F_OK) != 0) {
    missing.push_back(text("the CUDA plug-in is not built ({} does not exist{}{})", search.plugin,
                           search.why_not_built.empty() ? "" : ": ", search.why_not_built));
  }
  if (!missing.empty()) fail<DeviceError>("{}", join(missing, ", and "));

  std::vector<std::string> folders = search.chosen_folders;
  folders.emplace_back();
  folders.insert(folders.end(), search.folders.begin(), search.folders.end());
  for (const PluginSearch::Library& library : search.libraries) {
    // The next is looked for beside this one, so that the parts of cuDNN come from one install.
    const std::string found = load_library(library, folders);
    folders.insert(folders.begin() + std::ssize(search.chosen_folders), found);
  }

  void* handle = open_library(search.plugin);
  if (handle == nullptr) fail<DeviceError>("the CUDA plug-in cannot be loaded ({})", last_error());
  const auto entry = reinterpret_cast<PluginEntry>(dlsym(handle, kPluginEntry));
  if (entry == nullptr) fail<DeviceError>("{} is not a plug-in of cornu's", search.plugin);
  const Plugin& plugin = *entry();
  if (plugin.version != kPluginVersion) {
    fail<DeviceError>("{} was built for another version of cornu; build it again", search.plugin);
  }
  return plugin;
}

Communicator& open_communicator() {
  std::string file = variable("CORNU_MPI_PLUGIN");
  if (file.empty()) file = plugin_file("libcornu_mpi.so");
  if (access(file.c_str(), F_OK) != 0) {
    fail<UnsupportedError>(
        "A distribution needs cornu's MPI plug-in, but {} does not exist. Install MPI (on Debian, "
        "libopenmpi-dev and openmpi-bin), and build cornu again.",
        file);
  }
  void* handle = open_library(file);
  if (handle == nullptr)
    fail<UnsupportedError>("The MPI plug-in cannot be loaded ({}). Is MPI installed?",
                           last_error());
  const auto entry = reinterpret_cast<CommunicatorEntry>(dlsym(handle, kCommunicatorEntry));
  if (entry == nullptr)
    fail<UnsupportedError>("{} is not the MPI plug-in of this version of cornu.", file);
  return *entry();
}

}  // namespace cornu::internal
