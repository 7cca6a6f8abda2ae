// Rewrites a module so that running it reports to runtime.cpp every load and store, with the iteration numbers of the
// loops around it, and the operands of each run-time check at every entry to the check's loop.
//
// Usage: instrument IN.ll CHECKS.json OUT.ll
// CHECKS.json maps each function to trace to its checks: [{"loop": HEADER or null, "operands": [{"value", "signed"}]}].
// The loops and accesses of those functions are printed as JSON.
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
using namespace llvm;

namespace {
[[noreturn]] void fail(const Twine &Message) {
  errs() << "instrument: " << Message << "\n";
  exit(1);
}

bool releasesMemory(Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  if (!Call || !Call->getCalledFunction())
    return false;
  StringRef Name = Call->getCalledFunction()->getName();
  return Name == "free" || Name.starts_with("_Zdl") || Name.starts_with("_Zda") || Name.starts_with("llvm.lifetime") ||
         Name.starts_with("llvm.stackrestore");
}

// A stack slot that could be an SSA value is not memory to a dependence analyser.
bool isPromotable(Instruction *Access) {
  auto *Slot = dyn_cast<AllocaInst>(getLoadStorePointerOperand(Access));
  return Slot && isAllocaPromotable(Slot);
}

class Tracer {
public:
  explicit Tracer(Function &F) : F(F), Dominators(F), Loops(Dominators), B(F.getContext()) {
    // Unnamed values are known by their numbers, which change with the first insertion.
    ModuleSlotTracker Slots(F.getParent(), false);
    Slots.incorporateFunction(F);
    auto remember = [&](Value &V) {
      std::string Name;
      raw_string_ostream Stream(Name);
      V.printAsOperand(Stream, false, Slots);
      Named[Name] = &V;
    };
    for_each(F.getParent()->global_values(), remember);
    for_each(F.args(), remember);
    for_each(F, remember);
    for (Instruction &I : instructions(F)) {
      if (!I.getType()->isVoidTy())
        remember(I);
      if (isa<LoadInst, StoreInst>(I))
        Accesses.push_back(&I);
    }
    for (auto [Id, L] : enumerate(Loops.getLoopsInPreorder())) {
      BasicBlock *Header = L->getHeader();
      LoopIds[L] = Id;
      Headers.push_back(Header->hasName() ? Header->getName().str() : itostr(Slots.getLocalSlot(Header)));
    }
  }

  json::Object layout() {
    json::Array Described;
    for (Instruction *Access : Accesses) {
      json::Array Nest;
      for (Loop *L : nestOf(Access))
        Nest.push_back(LoopIds[L]);
      Described.push_back(
          json::Object{{"store", isa<StoreInst>(Access)}, {"nest", std::move(Nest)}, {"precedes", preceded(Access)}});
    }
    return json::Object{{"name", F.getName()}, {"headers", json::Array(Headers)}, {"accesses", std::move(Described)}};
  }

  void instrument(unsigned FunctionId, const json::Array &Checks) {
    B.SetInsertPoint(F.getEntryBlock().getFirstInsertionPt());
    Frame = call("__trace_enter", B.getPtrTy(), {B.getInt64(FunctionId)});
    countIterations();
    for (auto [Id, Check] : enumerate(Checks))
      traceCheck(Id, *Check.getAsObject());
    for (auto [Id, Access] : enumerate(Accesses))
      if (!isPromotable(Access))
        traceAccess(Id, Access);
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      if (isa<ReturnInst>(I) && !I.getParent()->getTerminatingMustTailCall()) {
        B.SetInsertPoint(&I);
        call("__trace_leave", B.getVoidTy(), {Frame});
      } else if (releasesMemory(I)) {
        // Two objects that reuse one address are not a dependence, so nothing is ever released.
        I.eraseFromParent();
      }
    }
  }

private:
  SmallVector<Loop *> nestOf(Instruction *I) {
    SmallVector<Loop *> Nest;
    for (Loop *L = Loops.getLoopFor(I->getParent()); L; L = L->getParentLoop())
      Nest.insert(Nest.begin(), L);
    return Nest;
  }

  // The accesses of the same innermost loop that run only after this one in an iteration.
  json::Array preceded(Instruction *Access) {
    json::Array Later;
    BasicBlock *Block = Access->getParent();
    if (Loop *L = Loops.getLoopFor(Block); L && L->isInnermost())
      for (auto [Id, Other] : enumerate(Accesses))
        if (L->contains(Other) && (Block == Other->getParent() ? Access->comesBefore(Other)
                                                               : Dominators.dominates(Block, Other->getParent())))
          Later.push_back(Id);
    return Later;
  }

  Value *named(StringRef Name) {
    Value *V = Named.lookup(Name);
    if (!V)
      fail(F.getName() + " has no " + Name);
    return V;
  }

  CallInst *call(StringRef Name, Type *Result, ArrayRef<Value *> Arguments) {
    auto Types = map_to_vector(Arguments, [](Value *V) { return V->getType(); });
    return B.CreateCall(F.getParent()->getOrInsertFunction(Name, FunctionType::get(Result, Types, false)), Arguments);
  }

  Value *array(ArrayRef<Value *> Words) {
    IRBuilder<> Entry(&F.getEntryBlock(), F.getEntryBlock().begin());
    Value *Array = Entry.CreateAlloca(B.getInt64Ty(), B.getInt64(Words.size()));
    for (auto [Index, Word] : enumerate(Words))
      B.CreateStore(Word, B.CreateConstGEP1_64(B.getInt64Ty(), Array, Index));
    return Array;
  }

  void countIterations() {
    for (Loop *L : Loops.getLoopsInPreorder()) {
      BasicBlock *Header = L->getHeader();
      B.SetInsertPoint(Header, Header->begin());
      PHINode *Iteration = Iterations[L] = B.CreatePHI(B.getInt64Ty(), 2);
      B.SetInsertPoint(Header, Header->getFirstInsertionPt());
      Value *Next = B.CreateAdd(Iteration, B.getInt64(1));
      for (BasicBlock *From : predecessors(Header))
        Iteration->addIncoming(L->contains(From) ? Next : B.getInt64(0), From);
    }
  }

  void traceCheck(unsigned Id, const json::Object &Check) {
    Value *Iteration = B.getInt64(0);
    B.SetInsertPoint(Frame->getNextNode());
    if (auto Label = Check.getString("loop")) {
      auto *Header = cast<BasicBlock>(named(("%" + *Label).str()));
      Iteration = Iterations.at(Loops.getLoopFor(Header));
      B.SetInsertPoint(Header, Header->getFirstInsertionPt());
    }
    SmallVector<Value *> Words;
    for (const json::Value &Operand : *Check.getArray("operands")) {
      StringRef Name = *Operand.getAsObject()->getString("value");
      Value *V = B.CreateFreeze(named(Name));
      if (V->getType()->isPointerTy())
        V = B.CreatePtrToInt(V, B.getInt64Ty());
      if (V->getType()->getIntegerBitWidth() > 64)
        fail(Name + " is wider than 64 bits");
      Words.push_back(B.CreateIntCast(V, B.getInt64Ty(), *Operand.getAsObject()->getBoolean("signed")));
    }
    call("__trace_check", B.getVoidTy(), {Frame, B.getInt64(Id), Iteration, B.getInt64(Words.size()), array(Words)});
  }

  void traceAccess(unsigned Id, Instruction *Access) {
    TypeSize Size = F.getDataLayout().getTypeStoreSize(getLoadStoreType(Access));
    if (Size.isScalable() || getLoadStoreAddressSpace(Access) != 0)
      fail(F.getName() + " has an access of scalable size or in another address space");
    B.SetInsertPoint(Access);
    SmallVector<Value *> Levels;
    for (Loop *L : nestOf(Access))
      Levels.append({B.getInt64(LoopIds[L]), Iterations[L]});
    call("__trace_access", B.getVoidTy(),
         {Frame, B.getInt64(Id), B.getInt64(isa<StoreInst>(Access)), getLoadStorePointerOperand(Access),
          B.getInt64(Size.getFixedValue()), B.getInt64(Levels.size() / 2), array(Levels)});
  }

  Function &F;
  DominatorTree Dominators;
  LoopInfo Loops;
  IRBuilder<> B;
  StringMap<Value *> Named;
  SmallVector<Instruction *> Accesses;
  std::vector<std::string> Headers;
  DenseMap<Loop *, unsigned> LoopIds;
  DenseMap<Loop *, PHINode *> Iterations;
  CallInst *Frame = nullptr;
};
} // namespace

int main(int argc, char **argv) {
  if (argc != 4)
    fail("usage: instrument IN.ll CHECKS.json OUT.ll");
  LLVMContext Context;
  SMDiagnostic Error;
  std::unique_ptr<Module> M = parseIRFile(argv[1], Error, Context);
  if (!M)
    return Error.print(argv[0], errs()), 1;
  ExitOnError Must("instrument: ");
  json::Value Wanted = Must(json::parse(Must(errorOrToExpected(MemoryBuffer::getFile(argv[2])))->getBuffer()));

  json::Array Layouts;
  for (Function &F : *M)
    if (const json::Array *Checks = Wanted.getAsObject()->getArray(F.getName())) {
      Tracer Traced(F);
      Layouts.push_back(Traced.layout());
      Traced.instrument(Layouts.size() - 1, *Checks);
    }
  if (verifyModule(*M, &errs()))
    fail("the result is not valid: is an operand of a check defined after the entry to its loop?");

  std::error_code Failure;
  raw_fd_ostream Out(argv[3], Failure);
  if (Failure)
    fail(Twine(argv[3]) + ": " + Failure.message());
  M->print(Out, nullptr);
  outs() << json::Value(std::move(Layouts)) << "\n";
}
