/* All that the tested parts need of it. The sanitized builds look for no JDK. */
typedef const struct JNIInvokeInterface_ *JavaVM;
typedef const struct JNINativeInterface_ *JNIEnv;
typedef void *jobject;
