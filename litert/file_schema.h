#pragma once

// The numbers of the fields in the tables of a .tflite file. kCount is how many rung knows.
namespace rung::litert {

struct ModelField {
  enum {
    kVersion,
    kOperatorCodes,
    kSubgraphs,
    kDescription,
    kBuffers,
    kMetadataBuffers,
    kMetadata,
    kSignatures,
    kExternalGroups,
    kExternalBuffers,
    kCount
  };
};
struct SubgraphField {
  enum { kTensors, kInputs, kOutputs, kOperators, kName, kDebugIndex, kCount };
};
struct TensorField {
  enum {
    kShape,
    kType,
    kBuffer,
    kName,
    kQuantization,
    kIsVariable,
    kSparsity,
    kShapeSignature,
    kHasRank,
    kVariants,
    kExternalBuffer,
    kCount
  };
};
struct QuantizationField {
  enum { kMin, kMax, kScales, kZeroPoints, kDetailsType, kDetails, kAxis, kCount };
};
struct SparsityField {
  enum { kTraversalOrder, kBlockMap, kDimensions, kCount };
};
struct OperatorField {
  enum {
    kCode,
    kInputs,
    kOutputs,
    kOptionsType,
    kOptions,
    kCustomOptions,
    kCustomOptionsFormat,
    kMutatingInputs,
    kIntermediates,
    kLargeOptionsOffset,
    kLargeOptionsSize,
    kOptions2Type,
    kOptions2,
    kDebugIndex,
    kCount
  };
};
struct OperatorCodeField {
  enum { kOldCode, kCustomName, kVersion, kCode, kCount };
};
struct BufferField {
  enum { kData, kOffset, kSize, kCount };
};
struct MetadataField {
  enum { kName, kBuffer, kCount };
};
struct SignatureField {
  enum { kInputs, kOutputs, kKey, kOldTag, kSubgraph, kCount };
};
struct SignatureEntryField {
  enum { kName, kTensor, kCount };
};

// The file's numbers for element types.
struct FileType {
  enum {
    kFloat32 = 0,
    kFloat16 = 1,
    kInt32 = 2,
    kUint8 = 3,
    kInt64 = 4,
    kBool = 6,
    kInt16 = 7,
    kInt8 = 9,
    kInt4 = 17
  };
};

}  // namespace rung::litert
