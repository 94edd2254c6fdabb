// What kernels use of <algorithm>, under NVRTC.

namespace std {
template <class T_> MARSHAL_FN constexpr const T_& (min)(const T_& a_, const T_& b_) { return b_ < a_ ? b_ : a_; }
template <class T_> MARSHAL_FN constexpr const T_& (max)(const T_& a_, const T_& b_) { return a_ < b_ ? b_ : a_; }
template <class T_> MARSHAL_FN constexpr const T_& (clamp)(const T_& value_, const T_& low_, const T_& high_) {
    return value_ < low_ ? low_ : high_ < value_ ? high_ : value_;
}
}  // namespace std
