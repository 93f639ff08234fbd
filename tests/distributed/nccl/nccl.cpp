// A stand-in for NCCL, over the stand-in for CUDA and over MPI. Parameters are named as in nccl.h.
//
// A sum reads its input once the stream gets there, and writes its result only when somebody waits
// for the stream. So a missing wait, on either side, gives wrong values.

#include <nccl.h>

#include <mpi.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <set>
#include <vector>

#include <cornu/tests/standin/library/machine.h>

using namespace cornu::standin;

namespace {

struct Group {
  MPI_Comm ranks = MPI_COMM_NULL;
  int device = 0;
};
using Groups = Handles<ncclComm_t, Group>;

std::int64_t sums = 0;

void require_success(int status) { require(status == MPI_SUCCESS, "MPI failed"); }

}  // namespace

extern "C" std::int64_t cornu_nccl_standin_sums() { return sums; }

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclInvalidUsage ? "invalid usage" : "the stand-in refused a call";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  // Zeros among the bytes, as an id is no C string.
  for (std::size_t i = 0; i < sizeof uniqueId->internal; ++i)
    uniqueId->internal[i] = static_cast<char>(i % 3 * getpid() + i % 2);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  return guarded(__func__, ncclInvalidArgument, [&](Machine& /*machine*/) {
    struct Member {
      ncclUniqueId id;
      int rank, count, device;
    };
    Group group{.device = current_device()};
    require_success(MPI_Comm_dup(MPI_COMM_WORLD, &group.ranks));
    int size = 0;
    require_success(MPI_Comm_size(group.ranks, &size));
    const Member own{commId, rank, nranks, group.device};
    std::vector<Member> all(size);
    require_success(
        MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, group.ranks));
    std::set<int> devices;
    for (int i = 0; i < size; ++i) {
      require(all[i].rank == i && all[i].count == size, "the ranks are not numbered in turn");
      require(std::memcmp(all[i].id.internal, commId.internal, sizeof commId.internal) == 0,
              "the ranks were given different ids");
      devices.insert(all[i].device);
    }
    // As in NCCL, no two ranks may share a GPU.
    if (std::ssize(devices) < size) return ncclInvalidUsage;
    *comm = Groups::make(group);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return guarded(__func__, ncclInvalidArgument, [&](Machine& /*machine*/) {
    require_success(MPI_Comm_free(&Groups::at(comm).ranks));
    Groups::destroy(comm);
    return ncclSuccess;
  });
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return guarded(__func__, ncclInvalidArgument, [&](Machine& m) {
    const Group& group = Groups::at(comm);
    require(op == ncclSum && (datatype == ncclFloat32 || datatype == ncclFloat64),
            "the stand-in models only sums of float32 and float64");
    require(group.device == current_device(), "the communicator belongs to another device");
    const bool is_double = datatype == ncclFloat64;
    const std::size_t bytes = count * (is_double ? sizeof(double) : sizeof(float));
    m.require_device_range(sendbuff, bytes, "the input");
    m.require_device_range(recvbuff, bytes, "the output");

    const auto values = std::make_shared<std::vector<char>>(bytes);
    m.enqueue(stream, [=] { std::memcpy(values->data(), sendbuff, bytes); });
    m.advance(m.stream(stream), m.stream(stream).submitted);
    require_success(MPI_Allreduce(MPI_IN_PLACE, values->data(), static_cast<int>(count),
                                  is_double ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, group.ranks));
    m.enqueue(stream, [=] { std::memcpy(recvbuff, values->data(), bytes); });
    ++sums;
    return ncclSuccess;
  });
}
