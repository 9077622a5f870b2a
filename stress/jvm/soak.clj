;; Evaluates new forms for the given number of seconds. Each compiles to several classes in a
;; loader of its own, and frequent collections unload them before a profile is written. Prints the
;; resident memory once a minute.
(require '[clojure.string :as string])

(defn resident []
  (->> (java.nio.file.Files/readAllLines (.toPath (java.io.File. "/proc/self/status")))
       (filter #(string/starts-with? % "VmRSS"))
       first))

(defn evaluate [n]
  (eval `(let [square# (fn [x#] (* x# x#))]
           (reduce + (map square# (filter (fn [x#] (pos? (mod x# ~(+ 2 (mod n 7)))))
                                          (range 20000)))))))

(let [start (System/nanoTime)
      seconds #(quot (- (System/nanoTime) start) 1000000000)
      limit (Long/parseLong (first *command-line-args*))]
  (loop [n 0, minute 1]
    (when (< (seconds) limit)
      (evaluate n)
      (when (zero? (mod n 200)) (System/gc))
      (if (< (seconds) (* 60 minute))
        (recur (inc n) minute)
        (do (println "minute" minute "forms" n (resident))
            (recur (inc n) (inc minute))))))
  (println "end" (resident)))
